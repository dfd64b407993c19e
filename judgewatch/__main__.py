from judgewatch.cli import main

main()
