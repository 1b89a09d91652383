from mmvitpose.cli import main

main()
