"""The manual's build: `sphinx-build -W docs docs/_build`."""

project = "fastclf"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
default_role = "code"
myst_heading_anchors = 3
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator"}
autodoc_typehints = "none"
napoleon_use_ivar = True


def _is_inherited_plumbing(app, what, name, member, skip, options):
    """scikit-learn documents its own classes and methods."""
    origin = getattr(member, "__module__", None) or ""
    return True if origin.startswith("sklearn") or name.endswith("_request") else None


def setup(app):
    app.connect("autodoc-skip-member", _is_inherited_plumbing)
