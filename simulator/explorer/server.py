"""Starting the explorer: on loopback only, with no telemetry."""

import socket
import threading
import webbrowser
from pathlib import Path

from simulator.common.errors import InputError, import_extra
from simulator.explorer.limits import UPLOAD_MEGABYTES
from simulator.scenario.loading import load_scenario

HOST, FIRST_PORT = "127.0.0.1", 8501
HOST_NAMES = (HOST, "localhost")  # Any other name may be a web site's, pointed at this computer.
SETTINGS = {
    "server.address": HOST,
    "browser.serverAddress": HOST,
    # Whatever the user's own settings say, the address is the one that is printed and opened.
    **dict.fromkeys(("server.baseUrlPath", "server.sslCertFile", "server.sslKeyFile"), ""),
    "server.enableCORS": "true",
    "server.enableXsrfProtection": "true",
    "server.enableStaticServing": "false",
    "server.maxUploadSize": UPLOAD_MEGABYTES,
    "client.showErrorDetails": "type",  # The terminal has the rest.
    "client.showErrorLinks": "false",
    "browser.gatherUsageStats": "false",
    "server.headless": "true",  # Otherwise the first start asks for an e-mail address.
    "server.fileWatcherType": "none",
    "client.toolbarMode": "minimal",
    "runner.magicEnabled": "false",
    "runner.fastReruns": "false",  # One simulation at a time; a change stops it between batches.
    "global.developmentMode": "false",
    "theme.base": "light",
    "theme.primaryColor": "#0072B2",
}


def explore(
    scenario: str | Path = "overview", port: int | None = None, browser: bool = True
) -> None:
    """Serve the explorer until interrupted."""
    load_scenario(scenario)
    cli = import_extra("streamlit.web.cli", "explore")
    port = _free_port(port)
    _warm_up()
    if browser:
        opener = threading.Timer(1.5, webbrowser.open, [f"http://{HOST}:{port}"])
        opener.daemon = True
        opener.start()
    settings = SETTINGS | {"server.port": port, "browser.serverPort": port}
    flags = [f"--{key}={value}" for key, value in settings.items()]
    flags += [f"--server.allowedHosts={name}" for name in HOST_NAMES]
    page = str(Path(__file__).with_name("page.py"))
    cli.main(["run", page, *flags, "--", str(scenario)], standalone_mode=False)


def _free_port(wanted: int | None) -> int:
    for port in range(FIRST_PORT, FIRST_PORT + 100) if wanted is None else [wanted]:
        with socket.socket() as probe:
            try:
                if probe.connect_ex((HOST, port)) != 0 and port > 0:
                    return port
            except OverflowError:
                break
    raise InputError(f"--port {wanted or FIRST_PORT}: not a free port. Choose another.")


def _warm_up() -> None:
    """Compile and import now, so that the first page is as quick as the later ones."""
    from simulator.studies.compare import Compare

    small = {"rounds": 2, "applicants.count": 200, "employers.revision_rate": 1}
    Compare.given(scenario="lock-in", arms="peer-vote", overrides=small, replicates=1).run().plot()
