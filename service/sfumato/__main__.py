from sfumato.cli import app

app(prog_name="sfumato")
