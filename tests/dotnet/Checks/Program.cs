using System.Reflection;
using System.Text;

namespace Checks;

/// <summary>
/// Checks local|isolated CLASS[.METHOD] MODELS SCRATCH
/// Runs a class's public methods, or one of them. MODELS has the folders that Setup names.
/// </summary>
internal static class Program
{
    private static async Task Main(string[] arguments)
    {
        Console.SetOut(new StreamWriter(Console.OpenStandardOutput(), new UTF8Encoding(false))
        {
            AutoFlush = true,
        });
        Isolated = arguments[0] == "isolated";
        Models = arguments[2];

        string[] name = arguments[1].Split('.');
        Type group = Type.GetType($"Checks.{name[0]}", throwOnError: true)!;
        MethodInfo[] checks = name.Length > 1
            ? [group.GetMethod(name[1]) ?? throw new MissingMethodException(arguments[1])]
            : group.GetMethods(BindingFlags.Public | BindingFlags.Static);

        foreach (MethodInfo check in checks)
        {
            Scratch = Directory.CreateDirectory(Path.Combine(arguments[3], check.Name)).FullName;
            if (check.Invoke(null, null) is Task task)
                await task;
            Console.Error.WriteLine($"passed {check.Name}");
        }
        // On a return from Main, Mono sometimes waits most of a minute for an idle pool thread.
        Environment.Exit(0);
    }
}
