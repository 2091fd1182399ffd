"""What --allowed-host takes."""

import pytest

from errdash.problems import InputError
from errdash.ui.hosts import name_in


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("dash.test", "dash.test"),
        ("dash.test:8443", "dash.test"),
        (" HTTPS://Dash.Test.:8443/user/ada/?a=1 ", "dash.test"),
        ("bücher.test", "xn--bcher-kva.test"),
        ("my_service", "my_service"),
        ("*.dash.test", "*.dash.test"),
        ("*", "*"),
        ("127.0.0.1:80", "127.0.0.1"),
        ("0:0:0:0:0:0:0:1", "::1"),
        ("http://[::1]:8443", "::1"),
    ],
)
def test_an_address_comes_down_to_the_name_that_a_browser_sends(given, name):
    assert name_in(given) == name


@pytest.mark.parametrize(
    "given", ["", "https://", "a.test,b.test", "a b", "a:port", "a:99999", "a*.test", ".a", "[::1"]
)
def test_what_could_never_match_is_refused(given):
    with pytest.raises(InputError, match=r"is not a host name.*--allowed-host"):
        name_in(given)
