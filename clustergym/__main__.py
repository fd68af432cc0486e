"""`python -m clustergym`."""

from clustergym.cli import main

if __name__ == "__main__":
    main()
