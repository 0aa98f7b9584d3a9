import re
from pathlib import Path

from setuptools import find_packages, setup

here = Path(__file__).parent

setup(
    name="tftm",
    version=re.findall(r'__version__ = "(.+)"', (here / "tftm/version.py").read_text())[0],
    description="Supervised topic models on TensorFlow: suggest labels, and explain them",
    long_description=(here / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires="==3.14.*",  # TensorFlow has no build for 3.15 yet.
    packages=find_packages(include=["tftm", "tftm.*"]),
    package_data={"": ["*.csv", "*.md", "*.txt", "*.css", "*.js", "*.pyi", "py.typed", "static/*"]},
    install_requires=(here / "requirements.txt").read_text().splitlines(),
    extras_require={
        "dev": [
            "pytest",
            "pytest-xdist",
            "hypothesis",
            "pandas",
            "openpyxl",
            "xlwt",
            "pyarrow",
            "playwright",
            "httpx",
            "annif-client",
            "schemathesis",
            "ruff",
            "mypy",
            "import-linter",
        ],
        "parquet": ["pyarrow>=27"],
        "peers": ["tomotopy", "onnxruntime", "omikuji"],
    },
    entry_points={"console_scripts": ["tftm = tftm.cli.main:main"]},
)
