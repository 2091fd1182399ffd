"""The least that a Streamlit page can do with a file: the yardstick of benchmarks.browser."""

import pandas as pd
import streamlit as st

if file := st.container(key="drop-zone").file_uploader("File"):
    st.text(f"Parsed {len(pd.read_csv(file))} rows")
