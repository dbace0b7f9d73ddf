package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/mattn/go-sqlite3"
	"golang.org/x/sys/unix"
)

// patience is how long a connection waits for another's lock.
const patience = 5 * time.Minute

var patienceMillis = strconv.FormatInt(patience.Milliseconds(), 10)

// isLocal reports whether a file system is known to be on this host's own disks.
func isLocal(fileSystem uint32) bool {
	const zfsMagic = 0x2fc12fc1
	return slices.Contains([]uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic}, fileSystem)
}

// leaveWAL gives a history from release 1.0.0 the rollback journal that new ones have. A write-ahead log
// needs memory that all its users share. The mode is the file's, and no host can tell whether others
// mount its disk. While the change cannot be made, only the disk's own host may go on.
func (s *Store) leaveWAL(ctx context.Context, fileSystem uint32) error {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var mode string
	if err := conn.QueryRowContext(ctx, "PRAGMA journal_mode").Scan(&mode); err != nil || mode != "wal" {
		return err
	}
	if _, err := conn.ExecContext(ctx, "PRAGMA journal_mode = DELETE"); err != nil && !isLocal(fileSystem) {
		return fmt.Errorf("it has a write-ahead log, which hosts cannot share (%w): "+
			"stop any older Switchpoint that has it open, and run 'switchpoint status' as its owner", err)
	}
	return nil
}

// A connector makes the connections to one file, with some of the driver's options.
type connector struct{ path, options string }

func (connector) Driver() driver.Driver { return &sqlite3.SQLiteDriver{} }

// Connect tries again for the lock of a sole connection, which SQLite cannot wait for itself.
func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(rand.N(20 * time.Millisecond)) {
		conn, err := c.shared()
		if errors.Is(kindOf(err), ErrFull) {
			conn, err = c.sole(ctx)
		}
		if cause, _ := errors.AsType[sqlite3.Error](err); cause.Code != sqlite3.ErrBusy || time.Now().After(deadline) {
			return conn, err
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

func (c connector) open(options string) (driver.Conn, error) {
	const always = "_foreign_keys=on&_txlock=immediate&_synchronous=FULL&"
	address := url.URL{Scheme: "file", OmitHost: true, Path: c.path, RawQuery: always + options}
	return c.Driver().Open(address.String())
}

func (c connector) shared() (driver.Conn, error) {
	options := c.options + "&_busy_timeout=" + patienceMillis
	// Only an empty file takes this setting, and on any other it costs a write.
	if info, err := os.Stat(c.path); err != nil || info.Size() == 0 {
		options += "&_auto_vacuum=incremental"
	}
	return c.open(options)
}

// sole connects where there is no room for the file through which users of a WAL
// share its index. It keeps the index in memory, and so must keep all others out.
// Two that waited for each other's lock would never get it.
func (c connector) sole(ctx context.Context) (driver.Conn, error) {
	conn, err := c.open("_locking_mode=EXCLUSIVE&_busy_timeout=0")
	if err != nil {
		return nil, err
	}
	sole := soleConn{conn.(*sqlite3.SQLiteConn)}
	if _, err := sole.ExecContext(ctx, "PRAGMA schema_version; PRAGMA busy_timeout = "+patienceMillis, nil); err != nil {
		return nil, errors.Join(err, sole.Close())
	}
	return sole, nil
}

// A soleConn is closed after each use, so that it keeps nobody waiting for long.
type soleConn struct{ *sqlite3.SQLiteConn }

// IsValid implements driver.Validator.
func (soleConn) IsValid() bool { return false }
