"""The start of the process."""

import signal


def _main() -> None:
    # Until the command line is loaded there is nothing to unwind, and Ctrl-C would print a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from decisis._cli.main import main

    main()


if __name__ == "__main__":
    _main()
