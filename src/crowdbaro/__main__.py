from crowdbaro.cli.main import main

main()
