"""The dashboard. Start it with `errdash`, or with `streamlit run app.py`."""

import streamlit as st

from errdash.ui import server, shell

app = st.App(shell.main, routes=server.routes(), lifespan=server.lifespan)
