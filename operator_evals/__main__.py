from operator_evals.cli.main import main

main()
