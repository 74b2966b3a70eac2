"""Regressions in the bindings. The C# belongs in Checks/Crashes.cs, the rest in test_python.py."""

import shutil

import pytest
from support import needs_ports, run
from test_dotnet import CHECKS, PLATFORMS, command, models, sdk  # noqa: F401

KILL = "    /// <summary>Returns once the runtime has noticed.</summary>\n"
CRASHES = """\
    public static void AFolderWithAnotherConfigurationIsAnotherModel()
    {
        string folder = CopyOfToy("changing");
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(folder);
        string config = Path.Combine(folder, "config.json");
        string original = File.ReadAllText(config);
        File.WriteAllText(config, original.Replace("rope_theta\\": ", "rope_theta\\": 1"));
        Kill(runtime);
        Throws<TaktWorkerException>(() => model.Submit(Question), "changed");
        File.WriteAllText(config, original);
        model.Generate(Question, Sampled(1));
    }

    public static void AChangeBehindALinkIsNoticed()
    {
        string target = Path.Combine(Scratch, "target.json");
        string link = Path.Combine(Scratch, "link.json");
        File.Copy(Path.Combine(Models, "alarms.json"), target);
        using (var linking = Process.Start("ln", $"-s \\"{target}\\" \\"{link}\\""))
            linking.WaitForExit();
        using TaktRuntime runtime = NewRuntime();
        using TaktTask task = runtime.LoadTask(link);
        File.WriteAllText(target, File.ReadAllText(target).Replace("oil", "water"));
        Kill(runtime);
        Throws<TaktWorkerException>(() => task.Run("oil"), "changed");
    }

    public static void AWorkerMayLogMoreThanAPipeHolds()
    {
        // The system's loader then writes a line to stderr for each symbol.
        Environment.SetEnvironmentVariable("LD_DEBUG", "all");
        using TaktRuntime runtime = NewRuntime();
        Environment.SetEnvironmentVariable("LD_DEBUG", null);
        using TaktModel model = runtime.Load(Toy);
        Equal(2, model.Generate(Question, Sampled(2)).Tokens.Count);
    }

    public static void TheRootFolderIsNotTakenForTheCurrentOne()
    {
        Environment.CurrentDirectory = Scratch;
        File.WriteAllText("stray", "Not the package's.");
        AppDomain.CurrentDomain.SetData("NATIVE_DLL_SEARCH_DIRECTORIES", "/");
        var find = (Func<string, string>)Delegate.CreateDelegate(
            typeof(Func<string, string>),
            typeof(TaktRuntime).Assembly.GetType("Takt.Native.NativeFiles")!,
            "Find");
        Throws<TaktInstallationException>(() => find("stray"), "is missing");
    }

"""


@pytest.fixture(scope="module")
def built_checks(sdk, tmp_path_factory):  # noqa: F811
    checks = shutil.copytree(CHECKS, tmp_path_factory.mktemp("source") / "Checks")
    crashes = checks / "Crashes.cs"
    crashes.write_text(crashes.read_text().replace(KILL, CRASHES + KILL))
    output = sdk.build_copy(checks)
    return {"net8.0": output / "net8.0", "mono": output / "net472"}


@needs_ports
@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize(
    "name",
    [
        "AFolderWithAnotherConfigurationIsAnotherModel",
        "AChangeBehindALinkIsNoticed",
        "AWorkerMayLogMoreThanAPipeHolds",
        "TheRootFolderIsNotTakenForTheCurrentOne",
    ],
)
def test_crashes(command, platform, name):  # noqa: F811
    run("timeout", 60, *command(platform, "isolated", f"Crashes.{name}"))


@pytest.fixture(scope="module")
def model(takt, toy_folder):
    return takt.Runtime(threads=1).load(toy_folder, context_tokens=512)


@pytest.mark.full_speed
@pytest.mark.parametrize(
    "options",
    [
        {"regex": None},
        {"regex": ["a", "b"]},
        {"stop": [b"a"]},
        {"logit_bias": [1]},
        {"continue_last_message": "no"},
    ],
)
def test_an_option_is_never_wrapped_or_dropped(model, options):
    with pytest.raises((TypeError, ValueError)):
        model.submit([{"role": "user", "content": "Hi"}], **options)


@pytest.mark.full_speed
def test_an_embedding_needs_a_pooling(model):
    with pytest.raises(ValueError, match="pooling"):
        model.embed("oil", pooling="none")
