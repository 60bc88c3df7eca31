package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/penstock-sql/penstock/runtime/job"
)

type bucket struct {
	client       *minio.Client
	name, prefix string
}

// openBucket is configured as AWS's own tools are. Its errors never repeat a URL, which may hold a secret.
func openBucket(location, name string) (Store, error) {
	address, err := url.Parse(location)
	if err != nil || address.Host == "" || address.User != nil || address.RawQuery != "" || address.Fragment != "" {
		return nil, errors.New("expected s3://BUCKET/PREFIX; credentials, endpoint and region come from the AWS_ variables")
	}
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	if endpoint == "" {
		// A machine's role is good only at AWS.
		endpoint = "https://s3.amazonaws.com"
		providers = append(providers, &credentials.IAM{})
	}
	server, err := url.Parse(endpoint)
	if err != nil || server.Scheme != "http" && server.Scheme != "https" || server.User != nil {
		return nil, errors.New("AWS_ENDPOINT_URL must be http://HOST or https://HOST")
	}
	client, err := minio.New(server.Host, &minio.Options{
		Creds: credentials.NewChainCredentials(providers), Secure: server.Scheme == "https",
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
	return &bucket{client, address.Host, path.Join("/", address.Path, name)[1:] + "/"}, err
}

func (b *bucket) String() string { return "s3://" + path.Join(b.name, b.prefix) }

func (b *bucket) Put(ctx context.Context, name string, content io.Reader, size int64) error {
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, content, size, minio.PutObjectOptions{})
	return err
}

func (b *bucket) Open(ctx context.Context, name string) (*os.File, error) {
	object, err := b.client.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	spool, err := job.Spool()
	if err != nil {
		return nil, err
	}
	if _, err = io.Copy(io.NewOffsetWriter(spool, 0), object); minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, errors.Join(err, spool.Close())
	}
	return spool, nil
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	return b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{})
}

func (b *bucket) List(ctx context.Context) (names []string, err error) {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix}) {
		if object.Err != nil {
			return nil, object.Err
		}
		names = append(names, path.Base(object.Key))
	}
	return names, ctx.Err()
}
