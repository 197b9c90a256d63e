#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Tables of training runs, for predict --csv and for calibrate."""

import configparser
import csv
from itertools import product
from math import isclose
from pathlib import Path

from harness import ROOT, main
from predictions import ask, predict, refusal, rows_of

HEADER = (
    "model,layers,hidden,heads,seq_len,global_batch,micro_batch,tp,pp,zero_stage,recompute,"
    "precision,framework,gpu,gpus,node_gbit_s,note"
)
ROWS = [
    "mine,24,2048,16,1024,64,2,2,2,0,full,16-bit mixed,Megatron-LM,A100-80GB,16,12.5,first",
    "MPT-1b,24,2048,16,2048,1024,4,1,1,SHARD_GRAD_OP,none,amp_bf16,Composer FSDP,H100,64,1600,b",
    "llama3-8b,,,,,16,,1,1,3,selective op,fp8,torchtitan FSDP2,H100-96GB-HBM2e 500W,8,,c",
]
TABLE = "\n".join([HEADER, *ROWS, ""])


def steps_of(text, encoding="utf-8"):
    Path("runs.csv").write_text(text, encoding=encoding, newline="")
    rows = rows_of("runs.csv")
    assert not any(row["error"] for row in rows), rows
    return [row["predicted_s"] for row in rows]


def test_a_row_gives_what_its_flags_would():
    Path("m.ini").write_text("[model]\nlayers = 24\nhidden = 2048\nheads = 16\nseq_len = 1024\n")
    flags = "--model m.ini --gpu a100 --world 16 --global-batch 64 --micro-batch 2 --tp 2 --pp 2"
    alone = predict(f"{flags} --recompute full --fabric infiniband-hdr --rate 1562500kbit")
    assert isclose(float(steps_of(TABLE)[0]), alone["step_s"], abs_tol=1e-6)
    assert [row["note"] for row in rows_of("runs.csv")] == ["first", "b", "c"]


def test_spreadsheets_give_the_same():
    expected = steps_of(TABLE)
    german = TABLE.replace(",", ";").replace("12.5", "12,5")
    for text in (
        german,
        german.replace(";2048;", ";2.048;").replace(";1600;", ";1.600;").replace(";24;", ";24,0;"),
        "Runs, as of May\r\n;;;\r\n" + german.replace("\n", "\r\n;;\r\n"),
        'The "big" runs; all of them,,,\n\n' + TABLE.replace(",1024,", ',"1,024",'),
        TABLE.replace(",", "\t").replace("\t64\t", "\t64.0\t"),
        TABLE.replace(",1024,", ",1.024E+03,").replace("12.5", "1.250e1"),
        german.replace(";1024;", ";1,024E+03;").replace(";1600;", ";1.600E+03;"),
        TABLE.replace("12.5", "12.500"),
        TABLE.upper(),
        TABLE.lower().replace("_batch", " Batch"),
    ):
        for encoding in "utf-8", "utf-8-sig", "utf-16":
            assert steps_of(text, encoding) == expected, text


def test_a_bad_row_gets_its_reason_and_the_rest_go_on():
    faults = {
        (",24,", ",many,"): "layers",
        (",24,", ",24.5,"): "layers",
        (",2,2,2,", ",2,3,2,"): "does not divide",
        ("A100-80GB", "A1000"): 'unknown preset "A1000"',
        ("A100-80GB", ""): "gpu is missing",
        (",2048,16,", ",65536,16,"): "too much",
        (",16,12.5", ",1e9,12.5"): "gpus",
        ("first", "first,stray"): "18 cells",
    }
    lines = [HEADER, *(ROWS[0].replace(*fault) for fault in faults), ROWS[1]]
    Path("runs.csv").write_text("\n".join(lines))
    *bad, good = rows_of("runs.csv")
    for row, cause in zip(bad, faults.values(), strict=True):
        assert cause in row["error"] and not row["predicted_s"], row
    assert bad[-1][None] == ["stray"]
    assert float(good["predicted_s"]) > 0 and not good["error"]
    assert "8 of 9 rows" in ask("predict", "--csv runs.csv").stderr
    Path("runs.csv").write_text("a,b\n1,2\n")
    assert "no row names" in refusal("--csv runs.csv")


def test_what_is_doubtful_is_said_and_not_guessed():
    header = "model\tgpu\tgpus\tglobal_batch\tvocab\ttensor_parallel\n"
    rows = (f"bert-large\ta100\t8\t8\t{vocab}\t2\n" for vocab in ("32,000", '"32', "32,768", 32768))
    Path("runs.csv").write_text(header + "".join(rows))
    doubtful, unclosed, grouped, plain = rows_of("runs.csv")
    assert "32,000" in doubtful["error"] and "vocab" in unclosed["error"]
    assert grouped["predicted_s"] == plain["predicted_s"] != ""
    assert "no effect: tensor_parallel\n" in ask("predict", "--csv runs.csv").stderr


def test_a_file_is_not_taken_for_the_preset_whose_name_it_has():
    preset = (ROOT / "conf/gpus/h100.ini").read_text()
    Path("mine.ini").write_text(preset.replace("tflops = 989.4", "tflops = 100"))
    rows = (f"llama3-8b,{gpu},8,8\n" for gpu in ("h100", "mine.ini", "H100-80GB"))
    first, mine, again = steps_of("model,gpu,gpus,global_batch\n" + "".join(rows))
    assert first == again and float(mine) > 5 * float(first)


def test_text_stays_text_and_answers_are_replaced():
    notes = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "-2.5", 'a;=b, "c"\nd']
    with Path("runs.csv").open("w", newline="") as file:
        rows = ([*ROWS[0].split(",")[:-1], note] for note in notes)
        csv.writer(file).writerows([HEADER.replace("note", "=note").split(","), *rows])
    found = [row["'=note"] for row in rows_of("runs.csv")]
    assert found == ["'=1+1", "'+cmd", "'-2+3", "'@SUM(A1)", *notes[-2:]]
    once = ask("predict", "--csv runs.csv").stdout
    Path("again.csv").write_text(once)
    assert ask("predict", "--csv again.csv").stdout == once


def write_runs(path, hiddens, truth):
    lines = ["layers,hidden,heads,seq_len,global_batch,micro_batch,tp,gpus,recompute"]
    for hidden, batch, tp, gpus in product(hiddens, (1, 8), (1, 4), (8, 64)):
        lines.append(f"12,{hidden},16,1024,512,{batch},{tp},{gpus},none")
    Path(path).write_text("\n".join(lines))
    text = ask("predict", f"--csv {path} --gpu a100 {truth}").stdout
    Path(path).write_text(
        text.replace("predicted_s", "iter_time_s").replace("predicted_mem_gb", "peak_mem_gb")
    )


def test_a_fit_to_some_models_predicts_another():
    truth = "--set gpu.matmul=60% --set stack.layer_host=3ms --set stack.activations=2"
    write_runs("seen.csv", (512, 1024, 4096), truth)
    write_runs("unseen.csv", (2048,), truth)
    with Path("seen.csv").open("a") as file:
        file.write("12,1024,16,1024,512,1,3,8,none,1\n12,1024,16,1024,512,1,1,8,none,99\n")
    done = ask("calibrate", "--gpu A100 seen.csv")
    assert "line 26 is left out" in done.stderr
    Path("fit.ini").write_text(done.stdout)
    fit = configparser.ConfigParser(interpolation=None)
    fit.read("fit.ini")
    assert fit.sections() == ["gpu a100-80gb", "stack megatron-lm"]

    def worst(words, ours, theirs):
        rows = rows_of("unseen.csv", f"--gpu a100 {words}")
        return max(abs(float(row[ours]) / float(row[theirs]) - 1) for row in rows)

    for columns in ("predicted_s", "iter_time_s"), ("predicted_mem_gb", "peak_mem_gb"):
        fitted, unfitted = worst("--fitted fit.ini", *columns), worst("", *columns)
        assert fitted < 0.03 and unfitted > 0.15, (columns, fitted, unfitted, done.stdout)
    Path("fit.ini").write_text("[link]\nrate = 1gbit\n")
    job = "--model bert-large --gpu a100 --world 8 --global-batch 8"
    assert "expected [gpu NAME]" in refusal(f"{job} --fitted fit.ini")
    Path("fit.ini").write_text("[gpu h100]\nmatmul = 10%\n")
    assert "has no keys in a [gpu a100-80gb]" in refusal(f"{job} --fitted fit.ini")
    job += " --gpu h100"
    assert predict(f"{job} --fitted fit.ini")["step_s"] > predict(job)["step_s"]


if __name__ == "__main__":
    main()
