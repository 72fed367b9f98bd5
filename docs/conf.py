"""The manual's build: `sphinx-build -W docs docs/_build`."""

import re

project = "fastclf"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
default_role = "code"
myst_heading_anchors = 3
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator"}
autodoc_typehints = "none"
napoleon_use_ivar, napoleon_use_param = True, False
suppress_warnings = ["ref.python"]  # types are described in words, which are not links


def _is_inherited_plumbing(app, what, name, member, skip, options):
    """scikit-learn documents its own classes and methods."""
    origin = getattr(member, "__module__", None) or ""
    return True if origin.startswith("sklearn") or name.endswith("_request") else None


def _escape(app, what, name, member, options, lines):
    """Outside code, a bar is an absolute value and a final underscore is part of a name."""
    for at, line in enumerate(lines[: lines.index("Examples") if "Examples" in lines else None]):
        lines[at] = re.sub(r"(`[^`]*`)|(\||_\b)", lambda m: m[1] or f"\\{m[2]}", line)


def _end_lists(app, what, name, member, options, lines):
    """A remark may follow a list of parameters. Napoleon needs two blank lines to see that."""
    text, *examples = "\n".join(lines).partition("\nExamples\n")
    lines[:] = "".join([re.sub(r"\n\n(?=[^\s>])", "\n\n\n", text), *examples]).split("\n")


def setup(app):
    app.connect("autodoc-process-docstring", _end_lists, priority=100)
    app.connect("autodoc-process-docstring", _escape, priority=100)
    app.connect("autodoc-skip-member", _is_inherited_plumbing)
