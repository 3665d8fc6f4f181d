"""Installs the four root folders as `mvoc.plugin`, `mvoc.bridge`, `mvoc.engine` and `mvoc.ui`.

`bridge/_root` becomes the package `mvoc` itself, which holds the Python API.
"""

from pathlib import Path

from setuptools import find_packages, setup

FOLDERS = ("plugin", "bridge", "engine", "ui")
PACKAGES = find_packages(include=[f"{folder}*" for folder in FOLDERS], exclude=["bridge._root"])
METHODS = ("fit", "diffusion", "paste", "poisson")
FARMS = ("slurm", "openjd", "deadline")
HOSTS = ("nuke", "hiero", "resolve", "fusion", "blender")
# torch has no wheel for Intel Macs.
MODELS = [
    f"{package}; sys_platform != 'darwin' or platform_machine != 'x86_64'"
    for package in (
        "accelerate>=1.10,<2",
        "diffusers>=0.44,<0.45",
        "torch>=2.9,<3",
        "transformers>=5.27,<6",
    )
]

setup(
    name="mvoc",
    version="0.6.0",
    description="Make one frame of a composite look right, and the whole shot follows.",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license_expression="MIT",
    python_requires=">=3.11",
    package_dir={"mvoc": "bridge/_root"} | {f"mvoc.{folder}": folder for folder in FOLDERS},
    packages=["mvoc", *(f"mvoc.{package}" for package in PACKAGES)],
    package_data={
        "mvoc": ["py.typed"],
        "mvoc.bridge.models": ["mini/*.json", "mini/*/*"],
        "mvoc.ui": ["demo_footage/*/*.exr", "demo_footage/*/*/*"],
        "mvoc.ui.host": ["entries/**/*.in"],
    },
    entry_points={
        "console_scripts": ["mvoc = mvoc.ui.cli.main:main"],
        "mvoc.methods": [f"{name} = mvoc.bridge.shot.methods:{name.upper()}" for name in METHODS],
        "mvoc.farms": [f"{name} = mvoc.bridge.farm.{name}:FARM" for name in FARMS],
        "mvoc.hosts": [f"{name} = mvoc.ui.host.specs:{name.upper()}" for name in HOSTS],
    },
    install_requires=[
        "av>=18,<19",
        "click>=8.2,<9",
        "cloudpickle>=3,<4",
        "filelock>=3.16,<5",
        "huggingface_hub>=2,<3",
        "numpy>=2,<3",
        "opencolorio>=2.6,<3",
        "opencv-python-headless>=5,<6",
        "OpenEXR>=3.5.6,<4",
        "OpenImageIO>=3.2,<4",
        "OpenTimelineIO>=0.18,<0.19",
        "otio-aaf-adapter>=2,<3",
        "otio-cmx3600-adapter>=1,<2",
        "otio-fcp-adapter>=1,<1.1",
        "pillow>=12,<14",
        "platformdirs>=4,<5",
        "psutil>=6,<8",
        "pydantic>=2.12,<3",
        "PySide6-Essentials>=6.8,<7",
        "PyYAML>=6,<7",
        "pyzmq>=27,<28",
        "rich>=14,<16",
        "safetensors>=0.6,<1",
        "scipy>=1.14,<2",
    ],
    extras_require={
        "models": MODELS,
        "dev": [
            *MODELS,
            "build",
            "fusionscript-stubs",
            "hypothesis",
            "import-linter",
            "mypy",
            "openjd-cli",
            "pytest",
            "pytest-qt",
            "pytest-xdist",
            "ruff",
            "setuptools>=77",
            "types-nuke",
            "types-psutil",
            "types-PyYAML",
        ],
    },
)
