"""The process in which `serve`'s worker runs a flow: Prefect's engine, set up as the command is."""

import runpy

from .process import set_up_process

if __name__ == "__main__":
    set_up_process()
    runpy.run_module("prefect.engine", run_name="__main__")
