"""silent_host.py SOURCE: configuring must soon give up on a download that gets no answer."""

import os
import socket
import subprocess
import sys
import tempfile

with socket.create_server(("127.0.0.1", 0)) as proxy, tempfile.TemporaryDirectory() as build:
    address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
    result = subprocess.run(
        ["cmake", "-S", sys.argv[1], "-B", build, "-DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON"],
        env=os.environ | {"https_proxy": address, "no_proxy": "", "NO_PROXY": ""},
        capture_output=True,
        text=True,
        timeout=20,
    )

assert result.returncode != 0
assert "apt-get install libeigen3-dev" in result.stderr, result.stderr
assert "conda install -c conda-forge eigen" in result.stderr, result.stderr
