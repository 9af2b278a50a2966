from feint.cli.app import main

main()
