"""Our side of the host plugins: installing them, and answering them."""
