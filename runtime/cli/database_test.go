package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAMalformedAddressIsNotQuoted(t *testing.T) {
	for _, address := range []string{
		"postgres://me:s3cret@db:port/shop",
		"postgres://me:s3cret%zz@db/shop",
		"postgres://me:a@s3cret@db/shop",
		"postgres://me:12/s3cret@db/shop",
		"postgres://me:s3cret/shop",
		"postgres://me:s3cret@db/shop?sslmode=sometimes",
		"postgres:/me:s3cret@db/shop",
		"mysql://me:s3cret@db/shop",
		"mysql://me:s3cret@db/shop?ssl=true",
		"jdbc:postgresql://db/shop?user=me&password=s3cret",
		"host=db password='s3cret",
		"host=db password=my s3cret",
		"password=my s3cret host=db",
	} {
		if _, err := parseDatabase(address); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gives %v", address, err)
		}
	}
}

func TestWithoutPasswordsKeepsEverythingElse(t *testing.T) {
	for _, address := range []string{
		"postgres://me:s3cret@db:6432/shop?application_name=a%20b",
		"postgres://me%40corp:s3cret%40%2F@one,two/shop",
		"postgres://me:a?s3cret@db/shop",
		"postgresql://db/shop?user=me@corp&pass%77ord=s3cret&sslpassword=s3cret",
		`host=db password = 'my \' s3cret' application_name='password=x' user=me`,
		`password=my\ s3cret host=db`,
	} {
		stripped := withoutPasswords(address)
		whole, err := parseDatabase(address)
		if err != nil {
			t.Fatal(address, err)
		}
		bare, err := parseDatabase(stripped)
		if err != nil {
			t.Fatal(stripped, err)
		}
		want, got := whole.ConnConfig, bare.ConnConfig
		if strings.Contains(stripped, "s3cret") || !strings.Contains(want.Password, "s3cret") ||
			got.Host != want.Host || got.Port != want.Port || got.User != want.User || got.Database != want.Database ||
			!cmp.Equal(got.RuntimeParams, want.RuntimeParams) {
			t.Errorf("%s became %s", address, stripped)
		}
	}
}

func TestAnOldServerIsRefusedByName(t *testing.T) {
	for version, refused := range map[string]bool{"9.6.24": true, "14.11 (Debian 14.11-1)": true, "15.0": false, "18beta1": false} {
		if err := checkServer(version); (err != nil) != refused || refused && !strings.Contains(err.Error(), "PostgreSQL "+version) {
			t.Errorf("%s gives %v", version, err)
		}
	}
}
