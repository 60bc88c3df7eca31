package archive_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/penstock-sql/penstock/runtime/load"
)

const secret = "a-secret-of-this-test"

// startS3 starts SeaweedFS on loopback, with a bucket named vault, and points the AWS variables at it.
func startS3(t *testing.T) *minio.Client {
	t.Helper()
	weed, dir := program(t, "weed"), t.TempDir()
	users := filepath.Join(dir, "users.json")
	check(t, os.WriteFile(users, []byte(`{"identities": [{"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": "test", "secretKey": "`+secret+`"}]}]}`), 0o600))
	args := []string{
		"server", "-s3", "-ip=127.0.0.1", "-dir=" + dir, "-s3.config=" + users, "-s3.port.iceberg=0", "-master.telemetry=false", "-master.electionTimeout=100ms",
		"-master.volumeSizeLimitMB=64", "-volume.max=50", "-volume.minFreeSpace=1MiB", "-filer.localSocket=" + dir + "/filer", "-s3.localSocket=" + dir + "/s3",
	}
	var listeners []net.Listener
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		check(t, err)
		listeners, args = append(listeners, listener), append(args, "-"+flag+"="+strings.TrimPrefix(listener.Addr().String(), "127.0.0.1:"))
	}
	for _, listener := range listeners {
		check(t, listener.Close())
	}
	var log bytes.Buffer
	server := exec.CommandContext(t.Context(), weed, args...)
	server.Dir, server.Stderr = dir, &log
	check(t, server.Start())
	t.Cleanup(func() {
		if err := server.Wait(); t.Failed() {
			t.Logf("%v\n%s", err, &log)
		}
	})

	address := listeners[len(listeners)-1].Addr().String()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": "http://" + address, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": secret, "AWS_SESSION_TOKEN": "", "AWS_REGION": "us-east-1",
	} {
		t.Setenv(name, value)
	}
	client, err := minio.New(address, &minio.Options{Creds: credentials.NewEnvAWS(), Region: "us-east-1"})
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for client.MakeBucket(ctx, "vault", minio.MakeBucketOptions{}) != nil {
		check(t, ctx.Err())
		time.Sleep(100 * time.Millisecond)
	}
	return client
}

func TestS3(t *testing.T) {
	client := startS3(t)
	const to = "\nto: s3://vault/some prefix/"
	objects := func(prefix string) (keys []string) {
		for object := range client.ListObjectsIter(t.Context(), "vault", minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
			check(t, object.Err)
			keys = append(keys, object.Key)
		}
		return keys
	}
	killAtEachStep(t, "\nto: s3://vault")
	if left := fmt.Sprint(objects("")); left != "[public.sale/catalog.json]" {
		t.Errorf("%s are left", left)
	}

	old := newRig(t, shop, oldSales+to, nil)
	old.do(t, moving)
	r := newRig(t, shop+"DELETE FROM sale WHERE day < '2020-05-01'", oldSales+to, reading("active_and_archive", reports))
	r.do(t, attaching)
	r.expect(t, load.Full, load.Options{})
	r.DB.Exec(t, "UPDATE product SET category = 'new' WHERE id < 4")
	r.expect(t, load.Delta, load.Options{})

	rebuild, key := r.options(load.Options{Full: true, Loads: []string{"fact"}}), objects("some prefix/")[0]
	_, err := client.PutObject(t.Context(), "vault", key, strings.NewReader("other"), 5, minio.PutObjectOptions{})
	check(t, err)
	r.Stops(t, rebuild, "s3://vault/"+key+" is damaged")
	check(t, client.RemoveObject(t.Context(), "vault", key, minio.RemoveObjectOptions{}))
	r.Stops(t, rebuild, "s3://vault/"+key+" is missing")

	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong-"+secret)
	if _, err := r.try(t, moving); err == nil || strings.Contains(err.Error(), secret) {
		t.Errorf("a wrong secret gave %v", err)
	}
}
