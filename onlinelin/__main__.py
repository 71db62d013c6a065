from onlinelin.cli import main

main()
