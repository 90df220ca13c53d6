from tilegemm.command import main

main()
