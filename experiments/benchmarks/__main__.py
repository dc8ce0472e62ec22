"""The suites, one command each."""

from cyclopts import App

from experiments.benchmarks import ablation, bbob, kills, mixint, noisy, real
from islands.errors import InputError

app = App(name="python -m experiments.benchmarks", help="Measure islands beside its peers.")
app.command(bbob.run, name="bbob")
app.command(real.run, name="real")
app.command(ablation.run, name="ablation")
app.command(mixint.run, name="mixint")
app.command(noisy.run, name="noisy")
app.command(kills.run, name="kills")

if __name__ == "__main__":
    try:
        app()
    except InputError as error:
        app.error_console.print(f"error: {error}", markup=False)
        raise SystemExit(2) from None
