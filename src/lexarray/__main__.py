from lexarray.cli import main

main()
