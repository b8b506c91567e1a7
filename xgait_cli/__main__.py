from xgait_cli import main

main()
