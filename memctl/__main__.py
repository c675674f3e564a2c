"""The `memctl` command."""


def main() -> None:
    """Run the command line."""
    from memctl.cli.app import run

    run()


if __name__ == "__main__":
    main()
