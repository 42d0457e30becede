import json
import os
import shutil
import site
import subprocess
import sys
import zipfile
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def test_the_wheel_forecasts_the_example_outside_the_checkout(api, folder):
    unwanted = shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build", "bikecast-workspace")
    shutil.copytree(REPOSITORY, "source", ignore=unwanted)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", "source"]
    subprocess.run(build, check=True, capture_output=True)
    shutil.rmtree("source")
    [wheel] = Path("dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        assert {name.split("/")[0] for name in archive.namelist() if ".dist-info" not in name} == {"bikecast"}
        archive.extractall("installed")

    # With -S, the libraries are on the path, but not the hook through which an editable install finds the checkout.
    path = os.pathsep.join([str(folder / "installed"), *site.getsitepackages()])
    code = "import bikecast.cli.main as m; assert '/installed/' in m.__file__; m.main()"

    def call(*arguments):
        command, environment = [sys.executable, "-S", "-c", code, *arguments], os.environ | {"PYTHONPATH": path}
        return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)

    run = call("run", "--search", "none", "--json")
    assert run["metrics"]["mae"] < run["baseline"]["mae"]
    assert "prefect.yaml" in call("init", run["outputs"]["counts"], "--json")["outputs"]
