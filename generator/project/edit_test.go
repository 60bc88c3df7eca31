package project

import "testing"

func TestASettingIsSetAndEveryOtherByteStays(t *testing.T) {
	const set = "extract_from: active"
	for text, want := range map[string]string{
		"":                                       set + "\n",
		"# only a comment":                       "# only a comment\n" + set + "\n",
		"\uFEFFkey: [id] # why\r\n\r\n# end\r\n": "\uFEFFkey: [id] # why\r\n\r\n# end\r\n" + set + "\r\n",
		"# extract_from: archive\nextract_from:   'archive'  # was\nkey: id": "# extract_from: archive\nextract_from:   'active'  # was\nkey: id",
		"extract_from: # later\nkey: id\n":                                   set + " # later\nkey: id\n",
		"extract_from:\n  archive\n":                                         "extract_from:\n  active\n",
		"  key: id\n":                                                        "  " + set + "\n  key: id\n",
		"---\nkey: id\n...\n":                                                "---\n" + set + "\nkey: id\n...\n",
		"{key: id} # flow\n":                                                 "{" + set + ", key: id} # flow\n",
		"checks:\n  extract_from: ok\n":                                      "checks:\n  extract_from: ok\n" + set + "\n",
		set:                                                                  set,
	} {
		var r reader
		if got := r.withSetting("a.yaml", text, "extract_from", "active"); got != want || r.faults != nil {
			t.Errorf("%q became %q, want %q: %v", text, got, want, r.faults)
		}
	}
	for _, text := range []string{"key: [id", "- a list"} {
		var r reader
		if got := r.withSetting("a.yaml", text, "extract_from", "active"); got != text || r.faults == nil {
			t.Errorf("%q became %q", text, got)
		}
	}
}
