"""Reads the text of Fusion's tools: a Lua table, in which a name may precede a table."""

import re

_TOKEN = re.compile(r'\s*("(?:[^"\\\n]|\\.)*"|ordered\(\)|-?[\d.]+|\w+|[{}\[\]=,])')


class Table(dict):
    kind = ""


def lua_text(quoted):
    def unescaped(found):
        return chr(int(found[1])) if found[1].isdigit() else {"\\": "\\", '"': '"'}[found[1]]

    return re.sub(r"\\(\d{1,3}|.)", unescaped, quoted[1:-1])


def parse(text):
    assert not _TOKEN.sub("", text).strip()
    tokens = _TOKEN.findall(text)[::-1]
    table = _value(tokens)
    assert not tokens
    return table


def _value(tokens):
    token = tokens.pop()
    if token == "{":
        return _table(tokens)
    if token.startswith('"'):
        return lua_text(token)
    if token in ("true", "false"):
        return token == "true"
    if re.match(r"-?\d", token):
        return float(token)
    assert tokens.pop() == "{", f"{token} would be run as code"
    table = _table(tokens)
    table.kind = token
    return table


def _table(tokens):
    table = Table()
    while tokens[-1] != "}":
        key = len(table) + 1
        if tokens[-1] == "[":
            _, key, _, _ = tokens.pop(), _value(tokens), tokens.pop(), tokens.pop()
        elif tokens[-2] == "=":
            key, _ = tokens.pop(), tokens.pop()
        table[key] = _value(tokens)
        assert tokens[-1] == "}" or tokens.pop() == ","
    tokens.pop()
    return table
