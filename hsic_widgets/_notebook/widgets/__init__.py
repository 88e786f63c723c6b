"""The panel on the page. Only this folder imports ipywidgets."""
