from corpusmill.app import main

main()
