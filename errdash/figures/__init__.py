"""Results in, Plotly figures out. Colours work on light and dark; the browser supplies the text colour."""
