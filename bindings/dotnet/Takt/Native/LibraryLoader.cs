using System.ComponentModel;
using System.Runtime.InteropServices;

namespace Takt.Native;

/// <summary>Loads the library by its full path, and makes the imports bind to that copy.</summary>
internal static class LibraryLoader
{
    private static readonly object Gate = new();
    private static bool isLoaded;

    public static void Load()
    {
        lock (Gate)
        {
            if (!isLoaded)
                Bind(NativeFiles.FindLibrary());
            isLoaded = true;
        }
    }

    private static TaktInstallationException Unloadable(string path, string reason) =>
        new($"{path} cannot be loaded: {reason}");

#if NET
    private static void Bind(string path)
    {
        IntPtr library;
        try
        {
            library = NativeLibrary.Load(path);
        }
        catch (Exception cause) when (cause is DllNotFoundException or BadImageFormatException)
        {
            // The system's own reason follows some general advice.
            throw Unloadable(path, cause.Message.TrimEnd().Split('\n')[^1]);
        }
        NativeLibrary.SetDllImportResolver(
            typeof(LibraryLoader).Assembly,
            (name, _, _) => name == Functions.Library ? library : IntPtr.Zero);
    }
#else
    private static void Bind(string path)
    {
        const uint WithAlteredSearchPath = 8;
        const int ResolveNow = 2;

        // Windows binds an import to any loaded library of that name.
        if (NativeFiles.IsWindows)
        {
            if (LoadLibraryExW(path, IntPtr.Zero, WithAlteredSearchPath) == IntPtr.Zero)
                throw Unloadable(path, new Win32Exception().Message);
            return;
        }

        // Looking a function up clears the error, so this one is looked up first.
        dlerror();
        if (dlopen(path, ResolveNow) == IntPtr.Zero)
            throw Unloadable(path, Marshal.PtrToStringAnsi(dlerror()));
        if (Type.GetType("Mono.Runtime") != null)
            mono_dllmap_insert(IntPtr.Zero, Functions.Library, null, path, null);
    }

    [DllImport("kernel32", CharSet = CharSet.Unicode, SetLastError = true)]
    private static extern IntPtr LoadLibraryExW(string path, IntPtr reserved, uint flags);

    [DllImport("libdl.so.2")]
    private static extern IntPtr dlopen(string path, int flags);

    [DllImport("libdl.so.2")]
    private static extern IntPtr dlerror();

    [DllImport("__Internal")]
    private static extern void mono_dllmap_insert(
        IntPtr assembly, string name, string? function, string path, string? newFunction);
#endif
}
