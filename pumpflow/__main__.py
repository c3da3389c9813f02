from pumpflow.cli import main

main()
