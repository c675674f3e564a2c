"""The `memctl` command."""

import sys


def main() -> None:
    """Run the command line. A hook goes its own way, which is quick and never exits 2."""
    if sys.argv[1:2] == ["hook"]:
        from memctl.agents import hook

        hook.main(sys.argv[2:])
        return
    from memctl.cli.app import run

    run()


if __name__ == "__main__":
    main()
