from matplotlib.figure import Figure

from xgait_proc.report.page import Chart, Table


def test_latex_keeps_the_users_text_as_text_and_aligns_numbers():
    rows = iter([["[a]_1 & \\input{x}\n~^", "50%-70%", -0.25], ["*b<c", "9%-12%", None]])
    files = Table(["name #", "interval", "gain"], rows).files("scores")
    lines = files["tables/scores.tex"].decode().splitlines()
    assert lines[1] == r"\begin{tabular}{lrr}" and lines[3] == r"name \# & interval & gain \\"
    assert lines[5] == (
        r"{[}a{]}\_1 \& \textbackslash{}input\{x\} \textasciitilde{}\textasciicircum{}"
        r" & 50\%--70\% & $-$0.250 \\"
    )
    assert lines[6] == r"{*}b\textless{}c & 9\%--12\% & -- \\"
    assert b"*b<c,9%-12%,\n" in files["tables/scores.csv"]


def test_any_charts_pdf_embeds_truetype_fonts():
    figure = Figure()
    figure.text(0.5, 0.5, "walk")
    pdf = Chart("walk", "", figure, Table([], [])).files()["figures/walk.pdf"]
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
