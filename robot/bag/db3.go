package bag

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const sqliteDriver = "sqlite"

func checkSQLite() error {
	if !slices.Contains(sql.Drivers(), sqliteDriver) {
		return errors.New(`to read .db3 files, a program must import _ "github.com/darknet/darknet/robot/bag/sqlite"`)
	}
	return nil
}

// sqliteAddress opens a file so that nothing is written to it or beside it, unless a recorder that
// was killed left its last messages in a write-ahead log.
func sqliteAddress(path string) (string, error) {
	path, err := filepath.Abs(path)
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "immutable=1"}
	if log, err := os.Stat(path + "-wal"); err == nil && log.Size() > 0 {
		address.RawQuery = "mode=ro"
	}
	return address.String(), err
}

func readSQLite(path string, s *sink) (err error) {
	address, err := sqliteAddress(path)
	if err != nil {
		return err
	}
	db, err := sql.Open(sqliteDriver, address)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	connection, err := db.Conn(context.Background())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, connection.Close()) }()
	each := func(query string, use func() error, into ...any) error {
		rows, err := connection.QueryContext(context.Background(), query)
		if err != nil {
			return err
		}
		for err == nil && rows.Next() {
			if err = rows.Scan(into...); err == nil {
				err = use()
			}
		}
		return errors.Join(err, rows.Err(), rows.Close())
	}
	// Without this SQLite refuses a file that is shorter than its header says.
	if err := each("PRAGMA writable_schema = ON", nil); err != nil {
		return err
	}
	var id, received int64
	var c channel
	channels := map[int64]channel{}
	if err := each("SELECT id, name, type FROM topics", func() error { channels[id] = c; return nil }, &id, &c.topic, &c.messageType); err != nil {
		return fmt.Errorf("its topics cannot be read: %w", err)
	}
	var data sql.RawBytes
	return each("SELECT topic_id, timestamp, data FROM messages ORDER BY id", func() error {
		if c, known := channels[id]; known {
			return s.offer(c, received, bytes.NewReader(data), int64(len(data)))
		}
		return nil
	}, &id, &received, &data)
}
