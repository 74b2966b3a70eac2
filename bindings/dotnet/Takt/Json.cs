using System.Text;

namespace Takt;

/// <summary>netstandard2.0 has no JSON writer without a further package.</summary>
internal static class Json
{
    public static string Quote(string text)
    {
        var json = new StringBuilder("\"", text.Length + 2);
        foreach (char each in text)
        {
            if (each is < ' ' or '"' or '\\')
                json.Append($"\\u{(int)each:x4}");
            else
                json.Append(each);
        }
        return json.Append('"').ToString();
    }
}
