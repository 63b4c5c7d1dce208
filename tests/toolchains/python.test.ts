import { cpSync } from "node:fs";
import { join } from "node:path";
import { bash, expect, REPOSITORY, test } from "../support";
import { addToPath, expectTruthfulCopy, type Suite, shell } from "./steps";

// Python takes a file of the same size, saved within the same second, for the one that it has compiled.
const mistake: Suite["mistake"] = ["src/tally/__init__.py", "a + b", "a + b + 1"];

function pyproject(name: string, backend: string, requirement: string, more = ""): string {
  const buildSystem = `[build-system]\nrequires = ["${requirement}"]\nbuild-backend = "${backend}"\n`;
  return `${buildSystem}[project]\nname = "${name}"\nversion = "1.0"\n${more}`;
}

test("pip: an editable install in a src layout imports the copy's code", async ({ banyan, model, project }) => {
  project.commit({
    ".gitignore": ".venv\n*.egg-info\n__pycache__\n_version.py\n",
    "pyproject.toml": pyproject("tally", "setuptools.build_meta", "setuptools"),
    "src/tally/__init__.py": "from ._version import VERSION\n\ndef add(a, b):\n    return a + b\n",
    "src/tally/_version.py": 'VERSION = "1.0"\n',
    "tests/test_add.py": "from tally import add\n\ndef test_add():\n    assert add(2, 3) == 5\n",
  });
  await shell(banyan, "python3 -m venv --system-site-packages .venv");
  await shell(banyan, ".venv/bin/pip install --no-index --no-build-isolation --editable .");
  const suite = { command: ".venv/bin/python -m pytest -q", mistake, passed: /1 passed/, failed: /assert 6 == 5/ };

  const { further } = await expectTruthfulCopy(banyan, model, suite, bash(`cd ${project.root} && git diff`));

  expect(further[0]).toContain("+    return a + b + 1");
});

test("uv: from ~/.local/bin, it runs the copy's code and installs from the user's cache", async ({
  banyan,
  model,
  project,
}) => {
  cpSync(join(REPOSITORY, "target/tools/bin/uv"), banyan.home.path(".local/bin/uv"));
  addToPath(banyan, ".local/bin");
  // A uv that fits the requirement builds the package by itself.
  const backend = ["uv_build", "uv_build>=0.9,<1"] as const;
  banyan.home.write({
    "digits/pyproject.toml": pyproject("digits", ...backend),
    "digits/src/digits/__init__.py": "FIVE = 5\n",
  });
  await shell(banyan, "uv build --offline --wheel --out-dir wheels --no-create-gitignore ~/digits");
  const sources = 'dependencies = ["digits"]\n[tool.uv]\nno-index = true\nfind-links = ["wheels"]\n';
  project.write({
    ".gitignore": "__pycache__\n",
    "pyproject.toml": pyproject("tally", ...backend, sources),
    "src/tally/__init__.py": "def add(a, b):\n    return a + b\n",
    "tests/test_add.py": `import digits, tally, unittest

class Add(unittest.TestCase):
    def test_add(self):
        self.assertEqual(tally.add(2, 3), digits.FIVE)
`,
  });
  await shell(banyan, "uv sync");
  project.commit();
  const command = "uv run python -m unittest discover tests";

  const { further } = await expectTruthfulCopy(
    banyan,
    model,
    { command, mistake, passed: /Ran 1 test.*OK/s, failed: /6 != 5/ },
    // The installed file is a hard link into the cache.
    bash(`echo 'FIVE = 5 + 1' | tee .venv/lib/*/site-packages/digits/__init__.py && ${command}`),
    bash("uv sync --reinstall"),
  );

  expect(further[0]).toMatch(/Ran 1 test.*OK/s);
  expect(further[1]).toContain("Installed 2 packages");
});
