"""An evaluation as JSON, as a text summary, or as one self-contained HTML page."""
