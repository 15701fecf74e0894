"""What packaging/mixed-nodes.sbatch asks of srun, for which a script stands in."""

import os

from launch import BIN, ROOT, execute

SCRIPT = ROOT / "packaging/mixed-nodes.sbatch"


def srun_words(folder, *args):
    srun = folder / "srun"
    srun.write_text("#!/bin/sh\nprintf '%s\\0' \"$@\"\n")
    srun.chmod(0o755)
    env = {"PATH": f"{folder}:{os.environ['PATH']}", "SLURM_JOB_ID": "7", "SLURM_HET_SIZE": "3"}
    return execute(["bash", SCRIPT, *args], env).stdout.decode().split("\0")[:-1]


def test_all_groups_start_with_the_arguments_unchanged_and_valid_settings(tmp_path):
    words = srun_words(tmp_path, "./job", "a b", "$(x)")
    assert "--het-group=0-2" in words
    assert words[-2:] == ["a b", "$(x)"]
    assert execute([BIN / "yoke", "config", *words[words.index("./job") + 1 : -2]]).exit_code == 0


def test_another_command_gets_another_checkpoint(tmp_path):
    first, again, other = (
        [word for word in srun_words(tmp_path, "./job", arg) if word.startswith("checkpoint.dir=")]
        for arg in "aab"
    )
    assert first == again != other


def test_it_refuses_to_run_outside_slurm():
    result = execute(["bash", SCRIPT, "./job"], {"SLURM_JOB_ID": ""})
    assert result.exit_code == 2
    assert "submit it with sbatch" in result.stderr


def test_it_ends_with_rank_0_although_srun_hangs(tmp_path):
    stand_ins = {
        "srun": 'while [ "$1" != /bin/sh ]; do shift; done; SLURM_PROCID=0 "$@"; exec sleep 600',
        "squeue": "echo 7.batch",
        "job": "echo answer",
    }
    for name, text in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_ID": "7"}
    result = execute(["bash", SCRIPT, "job"], env)
    assert (result.exit_code, result.stdout) == (0, b"answer\n")
