"""`python -m tc_perception`."""

from tc_perception.cli import main

if __name__ == "__main__":
    main()
