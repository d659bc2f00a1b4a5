"""Launchers that ask PyTorch for a GPU."""

from conftest import PROGRAMS

PROGRAM = "torch_launchers.py"


def test_launchers_run_unchanged(tool):
    ran = tool.fuzz(PROGRAM, "correct", "side_stream", cases=30)
    ran.assert_clean("correct")
    assert ran.status == 2 and "unsupported: torch.cuda.Stream" in ran.targets["side_stream"]["error"]


def test_the_newest_triton_on_sm_80(tool):
    tool.use_optional_packages()
    tool.fuzz(PROGRAM, "correct", cases=30, options=["--sim-arch=80"]).assert_clean("correct")


def test_empty_holds_poison_and_a_cpu_tensor_fails(tool):
    tool.write("inputs/1.json", '{"x": [0, 0, 0], "mistake": "unwritten"}')
    tool.write("inputs/2.json", '{"x": [0, 0, 0], "mistake": "on the host"}')
    ran = tool.run("replay", PROGRAMS / PROGRAM, "inputs", "--target=faulty", "--json")
    messages = {finding["kind"]: finding["message"] for finding in ran.targets["faulty"]["findings"]}
    assert "nothing wrote that element" in messages["mismatch"] and "is a CPU tensor" in messages["host-crash"]
