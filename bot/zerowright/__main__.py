"""`python -m zerowright`."""

from zerowright.cli.main import main

main()
