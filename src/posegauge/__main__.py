from posegauge.cli import main

main(prog_name="posegauge")
