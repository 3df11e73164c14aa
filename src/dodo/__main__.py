from dodo.command import main

main()
