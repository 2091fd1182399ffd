"""The dashboard. Start it with `errdash`, or with `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from errdash.ui import middleware, server, shell

# A callable, not a script: with a script, a deep link on a cold server would run a page without the shell.
app = st.App(
    shell.main,
    routes=server.routes(),
    middleware=[Middleware(middleware.check_host_and_origin), Middleware(middleware.identify_browsers)],
    lifespan=server.lifespan,
)
