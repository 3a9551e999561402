"""One renderer per format. Renderers decide nothing."""
