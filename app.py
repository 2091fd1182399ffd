"""The dashboard. Start it with `errdash`, or with `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from errdash.ui import hosts, server, shell

app = st.App(
    shell.main,
    routes=server.routes(),
    middleware=[Middleware(hosts.check_host_and_origin), Middleware(hosts.identify_browsers)],
    lifespan=server.lifespan,
)
